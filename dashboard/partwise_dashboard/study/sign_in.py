from partwise_dashboard.access import is_owner as may_manage  # noqa: F401
