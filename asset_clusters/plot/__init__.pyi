from .evidence import scores as scores, silhouettes as silhouettes
from .history import membership as membership
from .matrices import coassociation as coassociation, heatmap as heatmap
from .networks import network as network
from .page.document import report as report
from .trees import dendrogram as dendrogram
