from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("admin/", admin.site.urls),
    path("", include("scheduling.api.urls")),
    path("", include("scheduling.mcp.urls")),
    path("", include("scheduling.operations.urls")),
    path("", include("scheduling.panel.urls")),
]
