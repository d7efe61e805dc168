from test_java_components import *
from three_workers import *
