//! Drives a headless Chromium, through the DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::harness::{RunningProcess, TestProject, eventually};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --remote-debugging-pipe";

/// One tab. The browser ends when this is dropped.
pub struct Browser {
    requests: ChildStdin,
    messages: BufReader<ChildStdout>,
    _process: RunningProcess,
    last_id: u64,
    session: Value,
    /// Each exception of a script, and each thing that the security policy has blocked.
    pub problems: Vec<Value>,
}

impl Browser {
    pub fn start(project: &TestProject) -> Self {
        let as_root = if rustix::process::geteuid().is_root() {
            "--no-sandbox"
        } else {
            ""
        };
        // Chromium reads requests from the descriptor 3, and writes to 4.
        let script = format!(
            "exec chromium {FLAGS} {as_root} --user-data-dir=\"$OUT/profile\" 3<&0 4>&1 </dev/null >/dev/null 2>&1"
        );
        let mut command = project.program("sh");
        command
            .args(["-c", &script])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut browser = Self {
            requests: child.stdin.take().unwrap(),
            messages: BufReader::new(child.stdout.take().unwrap()),
            _process: RunningProcess(Some(child)),
            last_id: 0,
            session: Value::Null,
            problems: Vec::new(),
        };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = browser.call("Target.attachToTarget", attach)["sessionId"].clone();
        browser.call("Runtime.enable", json!({}));
        browser.call("Log.enable", json!({}));
        browser.call(
            "Emulation.setFocusEmulationEnabled",
            json!({"enabled": true}),
        );
        browser
    }

    /// Returns the result, or null if the call failed, as it does while a page is being left.
    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": parameters});
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        write!(self.requests, "{request}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.messages.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has ended");
            let message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == self.last_id {
                return message["result"].clone();
            }
            if message["method"] == "Runtime.exceptionThrown"
                || message["params"]["entry"]["source"] == "security"
            {
                self.problems.push(message);
            }
        }
    }

    pub fn open(&mut self, url: &str) {
        self.call("Page.navigate", json!({"url": url}));
        self.wait_until(&format!("location.href === {}", json!(url)));
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let parameters = json!({"expression": expression, "returnByValue": true});
        self.call("Runtime.evaluate", parameters)["result"]["value"].clone()
    }

    /// Waits until the page has loaded, and the expression is true on it.
    pub fn wait_until(&mut self, expression: &str) {
        let condition = format!("document.readyState === 'complete' && Boolean({expression})");
        eventually(expression, || self.evaluate(&condition) == true);
    }

    /// Waits until the first element that matches `selector` shows `text`.
    pub fn wait_for_text(&mut self, selector: &str, text: &str) {
        self.wait_until(&format!(
            "document.querySelector({})?.textContent.includes({})",
            json!(selector),
            json!(text)
        ));
    }

    /// Waits for the element, and clicks it this many times with no pause.
    pub fn click(&mut self, selector: &str, times: usize) {
        let element = format!("document.querySelector({})", json!(selector));
        self.wait_until(&element);
        self.evaluate(&format!("{element}.click();").repeat(times));
    }

    /// Presses each key: a character, `Enter`, `Escape` or `ArrowDown`.
    pub fn press(&mut self, keys: &[&str]) {
        for key in keys {
            let text = match *key {
                "Enter" => "\r",
                character if character.len() == 1 => character,
                _ => "",
            };
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": "keyDown", "key": key, "text": text}),
            );
        }
    }

    pub fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }
}

impl Drop for Browser {
    /// Its helper processes write to the profile until the browser has closed them.
    fn drop(&mut self) {
        let _ = write!(
            self.requests,
            "{}\0",
            json!({"id": 0, "method": "Browser.close"})
        );
        let _ = std::io::copy(&mut self.messages, &mut std::io::sink());
    }
}
