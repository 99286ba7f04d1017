//! Tests of the real binary with real git. Agents are scripted: shell scripts, or real CLIs against a scripted server.

mod real_clis;
mod sandbox;
