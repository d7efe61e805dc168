#include "web/monitor.h"

const Route monitor_master_routes[] = {{0}};
const Route monitor_supervisor_routes[] = {{0}};
