from .author_topic.model import AuthorTopic as AuthorTopic
from .evaluation import evaluate_links as evaluate_links
from .event_modes.model import EventModes as EventModes
from .link_model import LinkModel as LinkModel
from .link_offsets.model import LinkOffsets as LinkOffsets
from .rtm.model import RTM as RTM
