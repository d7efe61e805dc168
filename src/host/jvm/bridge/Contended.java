package jdk.internal.vm.annotation;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Has the JVM keep an object's fields on cache lines of their own. The collector packs the objects of all
 * tasks together, so otherwise one that is written for each tuple may slow whichever lanes use its neighbour.
 *
 * <p>HotSpot knows this annotation by its name, and honours it under the -XX:-RestrictContended of tuning.c.
 * The JDK hides its own from javac, so this one serves to compile against, and stays out of the jar.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
public @interface Contended {}
