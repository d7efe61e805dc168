package org.apache.storm;

import bora.tools.MainRunner;

/** Hides Storm's class of this name, which a jar may bundle, and which would start daemons and open ports. */
public final class LocalCluster {
    static {
        MainRunner.refuseLocalCluster();
    }
}
