from test_flow_control import *
from three_workers import *
