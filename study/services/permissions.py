"""Role-based access control for studies and collections, and their audit trail."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Case, Exists, Expression, OuterRef, QuerySet, Subquery, Value, When

from clusterstudy.common.errors import InputError
from study.models import Collection, Membership, Role, Study
from study.services.errors import AccessDeniedError, NotFoundError

type Actor = User | None
"""The user who performs an operation. None is the command line, which has every permission."""

type Resource = Study | Collection


def get_actor_name(actor: Actor) -> str:
    return actor.username if actor else "the command line"


def record_audit_entry(resource: Resource, actor: Actor, action: str) -> None:
    resource.audit.create(actor=get_actor_name(actor), action=action)


def filter_accessible[R: (Study, Collection)](model: type[R], user: User) -> QuerySet[R]:
    """Return the resources in which `user` has a role, annotated with that `role`.

    Administrators act as owners of a resource that has no owner, such as one that a command created.
    """
    memberships = Membership.objects.filter(**{model.__name__.lower(): OuterRef("pk")})
    role: Expression | Subquery = Subquery(memberships.filter(user=user).values("role"))
    if user.is_superuser:
        has_owner = Exists(memberships.filter(role=Role.OWNER))
        role = Case(
            When(~has_owner, then=Value(Role.OWNER.value)),
            default=role,
            output_field=Membership._meta.get_field("role"),
        )
    return model.objects.annotate(role=role).filter(role__isnull=False)


def require_role[R: (Study, Collection)](model: type[R], user: User, min_role: Role, **lookup: object) -> R:
    """Return the resource that matches `lookup`, if `user` has at least `min_role` in it.

    A non-member gets `NotFoundError` rather than `AccessDeniedError`, which would reveal that it exists.
    """
    resource = filter_accessible(model, user).filter(**lookup).first()
    if resource is None:
        raise NotFoundError(f"No accessible {model.__name__.lower()} matches {lookup}.")
    if get_user_role(resource) < min_role:
        allowed_roles = "owners" if min_role is Role.OWNER else "editors and owners"
        raise AccessDeniedError(f"Only {allowed_roles} may do this.")
    return resource


def get_user_role(resource: Resource) -> Role:
    """Return the `role` annotation of a resource from `filter_accessible` or `require_role`."""
    return Role(vars(resource)["role"])


def has_role[R: (Study, Collection)](model: type[R], actor: Actor, min_role: Role, **lookup: object) -> bool:
    if actor is None:
        return True
    resource = filter_accessible(model, actor).filter(**lookup).first()
    return resource is not None and get_user_role(resource) >= min_role


def set_role(resource: Resource, actor: Actor, username: str, role: Role | None) -> None:
    """Add a member or change their role. If `role` is None, remove the member."""
    user = User.objects.filter(username=username).first()
    if user is None:
        raise InputError(f'There is no account "{username}". An administrator can create it.')
    with transaction.atomic():
        # The row lock keeps concurrent requests from demoting the last two owners.
        type(resource).objects.select_for_update().get(pk=resource.pk)
        owner_ids = list(resource.members.filter(role=Role.OWNER).values_list("user", flat=True))
        if owner_ids == [user.pk] and role is not Role.OWNER:
            raise InputError(f"{username} is the only owner. Give another member the owner role first.")
        if role is None:
            resource.members.filter(user=user).delete()
            record_audit_entry(resource, actor, f"removed {username}")
        else:
            resource.members.update_or_create(user=user, defaults={"role": role})
            record_audit_entry(resource, actor, f"made {username} {role.label.lower()}")
