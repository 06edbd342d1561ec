use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::accounts::{SESSION_LIFE, csrf_token, hash, hash_password, new_secret};
use crate::http::Access::{Admin, Anyone, LoggedIn};
use crate::http::{Call, Nothing, Routes};
use crate::problem::{Problem, Reply, check_name};
use crate::store::{Role, Token, User};

const FIRST_USER: &str = "admin";

pub fn add(routes: &mut Routes) {
    routes.add("GET /api/session", Anyone, "Who is logged in", |call, Nothing {}| {
        session(call, call.user.clone(), call.session.as_deref())
    });
    routes.add("POST /api/session", Anyone, "Log in", log_in);
    routes.add("DELETE /api/session", LoggedIn, "Log out", log_out);
    routes.add("POST /api/setup", Anyone, "Set the admin's password, with the printed link's token", set_up);
    routes.add("PUT /api/password", LoggedIn, "Change your password, and end your other sessions", change_password);
    routes.add("GET /api/users", Admin, "List the users", |call, Nothing {}| call.app.store.users());
    routes.add("POST /api/users", Admin, "Add a user", add_user);
    routes.add("PUT /api/users/{id}", Admin, "Change a user", change_user);
    routes.add("DELETE /api/users/{id}", Admin, "Remove a user", |call, Nothing {}| {
        refuse_own(call).and_then(|()| call.app.store.delete_user(call.id())).map(|()| Nothing {})
    });
    routes.add("GET /api/tokens", LoggedIn, "List your API tokens", |call, Nothing {}| {
        call.app.store.tokens(call.user().id)
    });
    routes.add("POST /api/tokens", LoggedIn, "Make an API token, with your rights", add_token);
    routes.add("DELETE /api/tokens/{id}", LoggedIn, "Revoke an API token", |call, Nothing {}| {
        call.app.store.delete_token(call.user().id, call.id()).map(|()| Nothing {})
    });
}

#[derive(Serialize, JsonSchema)]
struct Session {
    setup_needed: bool,
    user: Option<User>,
    csrf: Option<String>,
    demo: bool,
    time_zone: String,
    version: &'static str,
}

fn session(call: &Call, user: Option<User>, secret: Option<&str>) -> Reply<Session> {
    Ok(Session {
        setup_needed: call.app.store.users()?.is_empty(),
        user,
        csrf: secret.map(csrf_token),
        demo: call.app.demo,
        time_zone: jiff::tz::TimeZone::system().iana_name().unwrap_or("UTC").into(),
        version: env!("CARGO_PKG_VERSION"),
    })
}

fn begin_session(call: &Call, user: User) -> Reply<Session> {
    let secret = new_secret();
    call.app.store.add_credential(user.id, &hash(&secret), None, Some(Timestamp::now() + SESSION_LIFE))?;
    call.new_session.replace(Some(secret.clone()));
    session(call, Some(user), Some(&secret))
}

fn find(call: &Call, is_it: impl Fn(&User) -> bool) -> Reply<Option<User>> {
    Ok(call.app.store.users()?.into_iter().find(is_it))
}

#[derive(Deserialize, JsonSchema)]
struct Login {
    name: String,
    password: String,
}

fn log_in(call: &Call, Login { name, password }: Login) -> Reply<Session> {
    let user = call.app.accounts.check_password(call.peer, &name, find(call, |user| user.name == name)?, &password)?;
    begin_session(
        call,
        user.ok_or_else(|| Problem::new("unauthorized", "the name or the password is wrong").at("/password"))?,
    )
}

fn log_out(call: &Call, Nothing {}: Nothing) -> Reply<Nothing> {
    call.new_session.replace(Some(String::new()));
    call.session.iter().try_for_each(|secret| call.app.store.end_session(&hash(secret))).map(|()| Nothing {})
}

/// A new password ends the user's tokens and sessions, but for the caller's own session.
fn save(call: &Call, user: &User, password: Option<&str>) -> Reply<User> {
    let hashed = password.map(hash_password).transpose()?;
    let saved =
        call.app.store.save_user(Some(user.id), &user.name, user.role, hashed.as_ref().unwrap_or(&user.password))?;
    let own = call.session.as_deref().map(hash).unwrap_or_default();
    hashed.iter().try_for_each(|_| call.app.store.revoke_credentials_of(user.id, &own)).map(|()| saved)
}

#[derive(Deserialize, JsonSchema)]
struct Setup {
    token: String,
    password: String,
}

fn set_up(call: &Call, Setup { token, password }: Setup) -> Reply<Session> {
    let admin = call.app.accounts.set_up(&token, || match find(call, |user| user.name == FIRST_USER)? {
        Some(user) => save(call, &User { role: Role::Admin, ..user }, Some(&password)),
        None => call.app.store.save_user(None, FIRST_USER, Role::Admin, &hash_password(&password)?),
    })?;
    begin_session(call, admin)
}

#[derive(Deserialize, JsonSchema)]
struct PasswordChange {
    current: String,
    password: String,
}

fn change_password(call: &Call, PasswordChange { current, password }: PasswordChange) -> Reply<Nothing> {
    let user = call.app.accounts.check_password(call.peer, &call.user().name, call.user.clone(), &current)?;
    save(call, &user.ok_or_else(|| Problem::invalid("/current", "that is not your password"))?, Some(&password))
        .map(|_| Nothing {})
}

#[derive(Deserialize, JsonSchema)]
struct NewUser {
    name: String,
    password: String,
    role: Role,
}

fn add_user(call: &Call, NewUser { name, password, role }: NewUser) -> Reply<User> {
    check_name(&name)?;
    call.app.store.save_user(None, &name, role, &hash_password(&password)?)
}

/// So one admin always remains.
fn refuse_own(call: &Call) -> Reply<()> {
    if call.id() == call.user().id { Err(Problem::conflict("you cannot take your own rights away")) } else { Ok(()) }
}

#[derive(Deserialize, JsonSchema)]
struct UserChange {
    role: Option<Role>,
    password: Option<String>,
}

fn change_user(call: &Call, UserChange { role, password }: UserChange) -> Reply<User> {
    let user = find(call, |user| user.id == call.id())?.ok_or_else(|| Problem::not_found("user"))?;
    role.iter().filter(|role| **role != Role::Admin).try_for_each(|_| refuse_own(call))?;
    save(call, &User { role: role.unwrap_or(user.role), ..user }, password.as_deref())
}

#[derive(Deserialize, JsonSchema)]
struct NewToken {
    name: String,
}

fn add_token(call: &Call, NewToken { name }: NewToken) -> Reply<Token> {
    check_name(&name)?;
    let secret = format!("karez_{}", new_secret());
    let id = call.app.store.add_credential(call.user().id, &hash(&secret), Some(&name), None)?;
    Ok(Token { id, name, created_at: Timestamp::now(), secret: Some(secret) })
}
