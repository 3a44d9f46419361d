//! One process, and a client for it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use ureq::http::{Request, Response};
use ureq::{Agent, Body};

use crate::site::PASSWORD;

/// Dropping it kills the process without warning.
pub(crate) struct Instance {
    process: Child,
    log: NamedTempFile,
    agent: Agent,
    pub(crate) address: String,
}

impl Instance {
    pub(crate) fn start(folder: &Path, settings: &[(&str, &str)]) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_blog"));
        command.current_dir(folder).env_clear().envs(settings.iter().copied());
        let process = command.stdout(Stdio::piped()).stderr(log.reopen().unwrap()).spawn().unwrap();
        let config = Agent::config_builder().proxy(None).http_status_as_error(false);
        let agent = config.timeout_global(Some(Duration::from_secs(60))).build().into();
        let mut instance = Self { process, log, agent, address: String::new() };

        let mut greeting = String::new();
        BufReader::new(instance.process.stdout.as_mut().unwrap()).read_line(&mut greeting).unwrap();
        instance.address = greeting.trim().split_once("http://").expect("it starts").1.to_owned();
        instance
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    /// `line` is a method and a path.
    pub(crate) fn send(&self, line: &str, token: &str, body: &Value) -> Response<Body> {
        let (method, path) = line.split_once(' ').unwrap();
        let request = Request::builder()
            .method(method)
            .uri(format!("http://{}{path}", self.address))
            .header("Authorization", format!("Bearer {token}"))
            .header("Content-Type", "application/json");
        match method {
            "GET" => self.agent.run(request.body(()).unwrap()).unwrap(),
            _ => self.agent.run(request.body(body.to_string()).unwrap()).unwrap(),
        }
    }

    pub(crate) fn status(&self, line: &str, token: &str, body: &Value) -> u16 {
        self.send(line, token, body).status().as_u16()
    }

    pub(crate) fn open(&self, path: &str) -> Response<Body> {
        self.send(&format!("GET {path}"), "", &Value::Null)
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        let response = self.open(path);
        assert_eq!(response.headers()["Content-Type"], "application/json", "{response:?}");
        serde_json::from_str(&text(response)).unwrap()
    }

    pub(crate) fn log_in(&self, name: &str) -> String {
        text(self.send("POST /login", "", &credentials(name)))
    }

    /// Gives the new post's path.
    pub(crate) fn publish(&self, token: &str, title: &str) -> String {
        let post = text(self.send("POST /posts", token, &draft(title)));
        format!("/posts/{}", serde_json::from_str::<Value>(&post).unwrap()["id"])
    }

    pub(crate) fn metrics(&self) -> String {
        text(self.open("/metrics"))
    }

    /// The value of the one series with this name and these labels, once there is one.
    pub(crate) fn metric(&self, name: &str, labels: &str) -> Option<f64> {
        let (all, series) = (self.metrics(), format!("{name}{{{labels}}} "));
        all.lines().find_map(|line| line.strip_prefix(&series)?.parse().ok())
    }

    pub(crate) fn decisions(&self, limiter: &str, outcome: &str) -> f64 {
        let labels = format!(r#"limiter="{limiter}",outcome="{outcome}""#);
        self.metric("respire_limiter_decisions_total", &labels).unwrap()
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("The log of {}:\n{}", self.address, self.log());
        }
    }
}

pub(crate) fn credentials(name: &str) -> Value {
    json!({ "name": name, "password": PASSWORD })
}

pub(crate) fn draft(title: &str) -> Value {
    json!({ "title": title, "body": "Some words." })
}

#[track_caller]
fn text(mut response: Response<Body>) -> String {
    let text = response.body_mut().read_to_string().unwrap();
    assert!(response.status().is_success(), "{}: {text}", response.status());
    text
}
