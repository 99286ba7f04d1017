//! Tests of the real binary with real git. Agents are scripted: shell scripts, or real CLIs against a scripted server.

mod audit;
mod bad_input;
mod bent_tests;
mod check;
mod checklist;
mod crashes;
mod docs;
mod hooks;
mod init;
mod language;
mod limits;
mod memory;
mod outages;
mod plan;
mod plugin;
mod processes;
mod real_clis;
mod repos;
mod resume;
mod sandbox;
mod session;
mod tampering;
mod task;
mod tdd;
mod verdicts;
mod worktrees;
