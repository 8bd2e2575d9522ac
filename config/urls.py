from django.urls import include, path

from scheduling.admin import site

urlpatterns = [
    path("admin/", site.urls),
    path("", include("scheduling.api.urls")),
    path("", include("scheduling.mcp.urls")),
    path("", include("scheduling.operations.urls")),
    path("", include("scheduling.panel.urls")),
]
