from .ctpf.model import CTPF as CTPF
from .ctr.model import CTR as CTR
from .evaluation import evaluate_recommender as evaluate_recommender
from .recommender import Recommender as Recommender
