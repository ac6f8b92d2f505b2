"""What some families learn before their classifier does, from the same training samples."""

from mer_trainer.corpora.dataset import Dataset
from mer_trainer.lessons.flow import FlowLesson
from mer_trainer.lessons.lesson import Lesson
from mer_trainer.lessons.translation import TranslationLesson
from mer_trainer.models.attention_resnet10 import AttentionResNet10
from mer_trainer.models.backbone import Backbone
from mer_trainer.models.dscen import Streams
from mer_trainer.recipes import Recipe

__all__ = ["Lesson", "plan_lessons"]


def plan_lessons(recipe: Recipe, backbone: Backbone, data: Dataset) -> list[Lesson]:
    if isinstance(backbone, AttentionResNet10) and backbone.estimator:
        return [FlowLesson(recipe, backbone, data)]
    if isinstance(backbone, Streams) and backbone.settings.generated_share:
        inputs = zip(("frame", "flow"), recipe.inputs, strict=True)
        used = [name for stream, name in inputs if stream in backbone.names]
        return [TranslationLesson(recipe, backbone.settings, data, name) for name in used]
    return []
