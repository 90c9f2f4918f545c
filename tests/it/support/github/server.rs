//! Takes each request through the log, the faults, and then git or the API.

use std::sync::{Arc, Mutex, PoisonError};

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::{Request, State},
    http::{request::Parts, response::Response},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{
    git, openapi, routes,
    world::{Call, World},
};

pub fn start(listener: std::net::TcpListener, world: Arc<Mutex<World>>) -> Runtime {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    listener.set_nonblocking(true).unwrap();
    runtime.spawn(async {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        axum::serve(listener, Router::new().fallback(receive).with_state(world)).await.unwrap();
    });
    runtime
}

async fn receive(State(world): State<Arc<Mutex<World>>>, request: Request) -> Response<Body> {
    let (request, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap();
    let response = respond(&mut world.lock().unwrap_or_else(PoisonError::into_inner), &request, &body);
    match response {
        Some(response) => response,
        None => std::future::pending().await,
    }
}

fn respond(world: &mut World, request: &Parts, body: &[u8]) -> Option<Response<Body>> {
    let call = Call {
        method: request.method.to_string(),
        path: request.uri.path().trim_start_matches("/api/v3").to_owned(),
        query: url::form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes()).into_owned().collect(),
        token: token(request).unwrap_or_default(),
        body: serde_json::from_slice(body).unwrap_or_default(),
    };
    world.calls.push(call.clone());
    let fault = world.faults.iter_mut().position(|fault| (fault.when)(&call));
    let mut response = None;
    if fault.is_none_or(|at| world.faults[at].after) {
        world.follow_branches();
        response = Some(match call.is_git() {
            true => git::serve(&world.bare, request, body, world.tokens.get(&call.token)),
            false => api(world, request, &call),
        });
    }
    let Some(fault) = fault.map(|at| &world.faults[at]) else { return response };
    (fault.status != 0).then(|| reply(fault.status, &fault.headers, &json!({"message": fault.message})))
}

fn api(world: &mut World, request: &Parts, call: &Call) -> Response<Body> {
    if !request.uri.path().starts_with("/api/") || !request.headers.contains_key("user-agent") {
        world.violations.push(format!("{} is outside the API, or has no user agent", request.uri));
    }
    let (status, mut body) = routes::answer(world, call).unwrap_or_else(|(status, message)| {
        (status, json!({"message": message, "documentation_url": format!("{}/docs", world.url)}))
    });
    let mut headers = Vec::new();
    if let Some(items) = body.as_array_mut() {
        let number = |name: &str, default| call.query.get(name).map_or(default, |n| n.parse::<usize>().unwrap());
        let (page, size) = (number("page", 1), number("per_page", 30).min(100));
        let link = |page: usize, relation: &str| {
            let mut query = call.query.clone();
            query.insert("page".into(), page.to_string());
            let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
            format!("<{}{}?{query}>; rel=\"{relation}\"", world.url, request.uri.path())
        };
        if page * size < items.len() {
            headers.push(("link", format!("{}, {}", link(page + 1, "next"), link(items.len().div_ceil(size), "last"))));
        }
        *items = items.drain(..).skip((page - 1) * size).take(size).collect();
    }
    world.violations.extend(openapi::violations(call, status, &body));
    reply(status, &headers, &body)
}

fn reply(status: u16, headers: &[(&str, String)], body: &Value) -> Response<Body> {
    let head = Response::builder().status(status).header("content-type", "application/json");
    let head = headers.iter().fold(head, |head, (name, value)| head.header(*name, value));
    head.body(if body.is_null() { Body::empty() } else { body.to_string().into() }).unwrap()
}

/// As on GitHub, two credentials are as bad as none.
fn token(request: &Parts) -> Option<String> {
    let [header] = request.headers.get_all("authorization").iter().collect::<Vec<_>>()[..] else { return None };
    let (scheme, credential) = header.to_str().ok()?.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("basic") {
        return Some(credential.to_owned());
    }
    Some(String::from_utf8(STANDARD.decode(credential).ok()?).ok()?.split_once(':')?.1.to_owned())
}
