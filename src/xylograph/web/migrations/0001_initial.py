import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    operations = [
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("kind", models.TextField()),
                ("run", models.TextField(default="")),
                ("state", models.TextField(default="waiting")),
                ("progress", models.FloatField(null=True)),
                ("message", models.TextField(default="")),
                ("result", models.JSONField(null=True)),
                ("created", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("run", models.TextField()),
                ("task", models.TextField()),
                ("text", models.TextField()),
                ("proposed", models.JSONField()),
                ("current", models.JSONField()),
                ("confidences", models.JSONField()),
                ("certainty", models.FloatField()),
                ("confirmed", models.BooleanField(default=False)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["run", "task", "confirmed", "certainty"], name="least_certain_first")
                ],
                "constraints": [models.UniqueConstraint(fields=("run", "task", "text"), name="one_passage")],
            },
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("annotation", models.JSONField()),
                ("author", models.TextField()),
                ("waiting", models.BooleanField(default=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "passage",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="web.passage",
                    ),
                ),
            ],
        ),
    ]
