from django.urls import re_path

from . import views

app_name = "mcp"
urlpatterns = [re_path(r"^mcp/?$", views.endpoint, name="endpoint")]
