from .topic_trends import hot_topics as hot_topics
from .topic_trends import moving_together as moving_together
from .topic_trends import trends as trends
