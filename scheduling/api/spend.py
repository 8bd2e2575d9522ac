from rest_framework import serializers
from rest_framework.mixins import RetrieveModelMixin

from scheduling import spend_report, visible
from sessions_app.errors import Forbidden

from .base import ActorViewSet


class AmountSerializer(serializers.Serializer[spend_report.Amount]):
    """Null is unknown."""

    tokens = serializers.IntegerField(allow_null=True)
    usd = serializers.FloatField(allow_null=True)


class SpendSerializer(serializers.Serializer[spend_report.Totals]):
    """`forecast` is for the next 30 days. With `some_cost_unknown`, the dollars are a lower bound."""

    today = AmountSerializer()
    month = AmountSerializer()
    all_time = AmountSerializer()
    forecast = AmountSerializer()
    some_cost_unknown = serializers.BooleanField()


class SpendViewSet(RetrieveModelMixin, ActorViewSet):
    """What all of your runs have cost."""

    serializer_class = SpendSerializer

    def get_object(self) -> spend_report.Totals:
        if self.actor.is_scoped:
            raise Forbidden(
                "A scoped token sees only its own part. Ask for the spend of one of its schedules."
            )
        return spend_report.for_user(self.actor.user)


class ScheduleSpendViewSet(SpendViewSet):
    """What a schedule's runs have cost."""

    def get_object(self) -> spend_report.Totals:
        return spend_report.for_schedule(visible.find_schedule(self.actor, self.kwargs["name"]))
