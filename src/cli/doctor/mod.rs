//! `loopcraft doctor`: checks now what an unattended run will need later. It calls no model.

mod command;
mod gates;
mod live;
mod programs;
mod setup_check;

pub use command::DoctorCommand;
