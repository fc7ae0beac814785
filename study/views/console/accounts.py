"""Sign-in, the user's account page, and account creation."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import login, password_validation, update_session_auth_hash
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_GET

from study.models import ApiToken
from study.server.middleware import get_client_network
from study.services import accounts
from study.views.console.base import (
    ConsoleForm,
    build_absolute_url,
    get_request_user,
    render_console_page,
    require_sign_in,
)

_SIGNED_IN_BY_LINK_KEY = "came_by_link"
_PASSWORD_HELP_TEXT = "At least 8 characters."


class SignInForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        username = self.cleaned_data.get("username", "")
        client_network = get_client_network(self.request) if self.request else ""
        if not accounts.try_record_sign_in_attempt(username, client_network):
            raise forms.ValidationError(
                "There have been too many attempts. "
                f"Try again in {accounts.RATE_LIMIT_WINDOW_MINUTES} minutes."
            )
        cleaned_data = super().clean()
        if self.user_cache:
            accounts.reset_sign_in_attempts(username)
        return cleaned_data


class NewAccountForm(ConsoleForm):
    username = forms.CharField(label="Name", help_text="The username, such as an e-mail address.")
    admin = forms.BooleanField(label="Administrator", required=False, help_text="May create accounts.")


class FirstAccountForm(ConsoleForm):
    username = forms.CharField(label="Your name for signing in")
    password = forms.CharField(
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        validators=[password_validation.validate_password],
        help_text=_PASSWORD_HELP_TEXT,
    )


def first_run(request: HttpRequest, token: str) -> HttpResponse:
    if not constant_time_compare(token, accounts.get_first_run_token() or ""):
        return render_console_page(request, "link_used", status=403)
    form = FirstAccountForm(request)
    if form.is_valid():
        with form.capture_input_errors():
            user = accounts.create_account(form.cleaned_data["username"])
            user.set_password(form.cleaned_data["password"])
            user.save()
            login(request, user)
            return redirect("console:home")
    return render_console_page(request, "first_run", form=form)


@require_GET
def sign_in_by_link(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if user and accounts.sign_in_token_generator.check_token(user, token):
        login(request, user)
        request.session[_SIGNED_IN_BY_LINK_KEY] = True
    elif not request.user.is_authenticated:
        return render_console_page(request, "link_used", status=403)
    return redirect("console:home")


@require_sign_in
def account(request: HttpRequest) -> HttpResponse:
    user = get_request_user(request)
    action = request.POST.get("action")
    # A sign-in link doubles as a password reset, so the old password is not required after one.
    requires_old_password = user.has_usable_password() and not request.session.get(_SIGNED_IN_BY_LINK_KEY)
    form_class = PasswordChangeForm if requires_old_password else SetPasswordForm
    form = form_class(user, request.POST if action == "password" else None)
    form.fields["new_password1"].help_text = _PASSWORD_HELP_TEXT
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        request.session.pop(_SIGNED_IN_BY_LINK_KEY, None)
        messages.success(request, "Your password is set.")
        return redirect("console:account")
    if action == "revoke":
        ApiToken.objects.filter(user=user).delete()
    token = accounts.create_api_token(user) if action == "token" else ""
    has_token = ApiToken.objects.filter(user=user).exists()
    return render_console_page(request, "account", form=form, token=token, has_token=has_token)


@require_sign_in
def account_list(request: HttpRequest) -> HttpResponse:
    if not get_request_user(request).is_superuser:
        raise PermissionDenied("Only administrators may create accounts.")
    form = NewAccountForm(request)
    link = ""
    if form.is_valid():
        with form.capture_input_errors():
            new_user = accounts.create_account(**form.cleaned_data)
            link = build_absolute_url(request, accounts.create_sign_in_path(new_user.username))
    return render_console_page(
        request, "accounts", form=form, link=link, accounts=User.objects.order_by("username")
    )
