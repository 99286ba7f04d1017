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
#[cfg(target_os = "linux")]
mod chaos;
mod check;
mod checklist;
mod commit_settings;
mod consent;
mod crashes;
#[cfg(target_os = "linux")]
mod deaths;
mod docs;
mod ejected;
mod error_kinds;
#[cfg(feature = "temporal")]
mod fleet;
mod formats;
mod garbage_collection;
mod gate_options;
mod harness;
mod hidden_files;
mod hooks;
mod init;
mod init_trials;
mod known_failures;
mod language;
mod limits;
mod memory;
mod mistakes;
mod mock_tracker;
mod newer_runs;
mod other_checkouts;
mod outages;
mod parallel;
mod plan;
mod plugin;
mod processes;
mod prompts;
mod real_clis;
mod red_base;
mod relevance;
mod reload;
mod report;
mod repos;
mod resume;
mod run_files;
mod runner_cargo;
mod runner_go;
mod runner_harness;
mod runner_junit;
mod runner_node;
mod runner_python;
mod sandbox;
mod sandbox_packages;
mod schemas;
mod scripted_suite;
mod session;
mod setup;
mod shared_git;
mod shell_warnings;
mod status_line;
mod steering;
mod strict;
mod stuck_runs;
mod submodules;
mod surface;
mod tampering;
mod task;
mod tdd;
mod upgrade;
mod user_files;
mod vault_commits;
mod vault_in_prompts;
mod verdicts;
mod watching;
mod weakened_tests;
mod worktrees;
mod write_back;
