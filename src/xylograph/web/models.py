"""What the workbench stores. Change it only with a migration."""

from uuid import uuid4

from django.db import models


class Job(models.Model):
    """A reading, the adding of passages, or a retraining."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    kind = models.TextField()
    run = models.TextField(default="")
    state = models.TextField(default="waiting")
    progress = models.FloatField(null=True)
    message = models.TextField(default="")
    result = models.JSONField(null=True)
    created = models.DateTimeField(auto_now_add=True)


class Passage(models.Model):
    run = models.TextField()
    task = models.TextField()
    text = models.TextField()
    # Both are annotations. What the model proposed is never changed.
    proposed = models.JSONField()
    current = models.JSONField()
    confidences = models.JSONField()
    certainty = models.FloatField()
    confirmed = models.BooleanField(default=False)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["run", "task", "text"], name="one_passage"),)
        indexes = (
            models.Index(fields=["run", "task", "confirmed", "certainty"], name="least_certain_first"),
        )


class Revision(models.Model):
    """Every annotation that anyone has sent. None is deleted."""

    passage = models.ForeignKey(Passage, models.PROTECT, related_name="revisions")
    annotation = models.JSONField()
    author = models.TextField()
    # It clashed with another's change, and waits for someone to choose.
    waiting = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)
