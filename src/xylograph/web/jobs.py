"""Work that outlasts a request. It waits in a queue of its kind, and reports to the database."""

from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from threading import Semaphore, Thread
from typing import Any

from django.db import connection
from django.utils import timezone

from xylograph.core.errors import UserError
from xylograph.core.progress import log
from xylograph.web.models import Job

READINGS_KEPT = timedelta(days=7)
_AT_ONCE = {"reading": Semaphore(3), "adding": Semaphore(3), "retraining": Semaphore(1)}
Work = Callable[[Job], Any]


def update(job: Job, **fields: Any) -> None:
    Job.objects.filter(id=job.id).update(**fields)


def _run(job: Job, work: Work) -> None:
    with closing(connection), _AT_ONCE[job.kind]:
        try:
            update(job, state="running")
            update(job, result=work(job), state="done", progress=1, message="")
        except Exception as error:  # or the page would wait for ever
            if not isinstance(error, UserError | OSError):
                log.exception("a %s failed", job.kind)
            update(job, state="failed", message=str(error))


def start(kind: str, work: Work, run: str = "") -> Job:
    job = Job.objects.create(kind=kind, run=run)
    Thread(target=_run, args=(job, work), daemon=True).start()
    return job


def describe(job: Job) -> dict[str, Any]:
    return {"id": job.id, "state": job.state, "progress": job.progress, "message": job.message}


def tidy_jobs() -> None:
    """When the server starts."""
    Job.objects.filter(state__in=["waiting", "running"]).update(
        state="failed", message="The workbench was stopped. Start this again."
    )
    Job.objects.filter(kind="reading", created__lt=timezone.now() - READINGS_KEPT).delete()
