from .cplsa.model import CPLSA as CPLSA
from .netplsa.model import NetPLSA as NetPLSA
from .plsa.evolution import theme_evolution as theme_evolution
from .plsa.model import PLSA as PLSA
from .sentiment.lexicon import read_word_list as read_word_list
from .sentiment.model import TopicSentiment as TopicSentiment
