from .evidence import scores as scores, silhouettes as silhouettes
from .matrices import heatmap as heatmap
from .networks import network as network
from .page import report as report
from .trees import dendrogram as dendrogram
