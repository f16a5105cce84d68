from . import skfolio as skfolio, sklearn as sklearn
from .caps import group_caps as group_caps
