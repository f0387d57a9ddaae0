# Every public name.
from . import plots as plots
from .analysis.topic_trends import hot_topics as hot_topics
from .analysis.topic_trends import moving_together as moving_together
from .analysis.topic_trends import trends as trends
from .context.cplsa.model import CPLSA as CPLSA
from .context.netplsa.model import NetPLSA as NetPLSA
from .context.plsa.evolution import theme_evolution as theme_evolution
from .context.plsa.model import PLSA as PLSA
from .context.sentiment.model import TopicSentiment as TopicSentiment
from .data.corpus import Corpus as Corpus
from .data.logs import read_interactions as read_interactions
from .data.preparation import prepare_corpus as prepare_corpus
from .exceptions import DataWarning as DataWarning
from .exceptions import InputError as InputError
from .exceptions import NotFittedError as NotFittedError
from .network.author_topic.model import AuthorTopic as AuthorTopic
from .network.evaluation import evaluate_links as evaluate_links
from .network.event_modes.model import EventModes as EventModes
from .network.link_offsets.model import LinkOffsets as LinkOffsets
from .network.rtm.model import RTM as RTM
from .parallel.executor import Cluster as Cluster
from .recommend.ctpf.model import CTPF as CTPF
from .recommend.ctr.model import CTR as CTR
from .recommend.evaluation import evaluate_recommender as evaluate_recommender
from .registry import load as load
from .topics.alignment import align_topics as align_topics
from .topics.annotation import annotate_batches as annotate_batches
from .topics.evaluation import evaluate_topics as evaluate_topics
from .topics.gensim_model import LdaModel as LdaModel
from .topics.gensim_model import LdaMulticore as LdaMulticore
from .topics.labels.labeling import label_topics as label_topics
from .topics.lda.model import LDA as LDA
from .topics.topics import Topics as Topics
from .training.checkpointing import checkpoints as checkpoints

__version__: str
GENSIM_CLASS_NAMES: tuple[str, ...]
