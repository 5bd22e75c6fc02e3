"""The pages, their files, and the API."""

from pathlib import Path

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, LogoutView
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path
from django.views.generic import RedirectView, TemplateView
from django.views.i18n import JavaScriptCatalog, set_language
from django.views.static import serve

from xylograph.web import api
from xylograph.web.catalogue import find_run

PAGES = ("read", "correct", "search", "translate", "runs")
_REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def report(request: HttpRequest) -> HttpResponse:
    file = find_run(request.GET.get("run", "")).folder / "report.html"
    if not file.is_file():
        raise Http404
    return HttpResponse(file.read_bytes(), headers={"Content-Security-Policy": _REPORT_POLICY})


urlpatterns = [
    path("", RedirectView.as_view(pattern_name="read")),
    *(path(f"{page}/", TemplateView.as_view(template_name=f"web/{page}.html"), name=page) for page in PAGES),
    path("report/", report),
    path("login/", LoginView.as_view(template_name="web/login.html"), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("language/", login_not_required(set_language), name="language"),
    path("words.js", JavaScriptCatalog.as_view(domain="django")),
    path("static/<path>", login_not_required(serve), {"document_root": Path(__file__).with_name("static")}),
    path("api/runs", api.runs),
    path("api/run", api.run),
    path("api/documents", api.documents),
    path("api/readings", api.readings),
    path("api/readings/<uuid:id>", api.one_reading),
    path("api/jobs/<uuid:id>", api.job),
    path("api/passages", api.all_passages),
    path("api/passages/<int:id>", api.passage),
    path("api/export", api.export),
    path("api/retrain", api.retrain),
    path("api/search", api.search),
    path("api/translate", api.translate),
]
