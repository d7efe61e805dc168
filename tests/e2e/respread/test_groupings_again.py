from test_groupings import *
from three_workers import *
