from test_child_faults import *
from three_workers import *
