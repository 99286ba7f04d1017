//! End-to-end tests, which run the real binary with real git.
//!
//! The agents are scripted: they are shell scripts, or real CLIs that talk to a scripted server.
//! There is one file for each feature. Read `harness.rs` first, since every test is written with
//! it.

mod adapters;
mod audit;
mod authoring;
mod backlog;
mod bad_input;
mod baseline;
mod check;
mod checklist;
mod commit_settings;
mod crashes;
mod docs;
mod ejected;
mod error_kinds;
#[cfg(feature = "temporal")]
mod fleet;
mod formats;
mod gate_options;
mod harness;
mod hidden_files;
mod hooks;
mod init;
mod known_failures;
mod language;
mod limits;
mod memory;
mod mistakes;
mod mock_tracker;
mod newer_runs;
mod outages;
mod parallel;
mod plan;
mod plugin;
mod processes;
mod prompts;
mod real_clis;
mod red_base;
mod reload;
mod report;
mod repos;
mod resume;
mod run_files;
mod schemas;
mod scripted_suite;
mod session;
mod setup;
mod strict;
mod surface;
mod tampering;
mod task;
mod tdd;
mod upgrade;
mod verdicts;
mod watching;
mod weakened_tests;
mod worktrees;
mod write_back;
