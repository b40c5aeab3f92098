//! eyewit, an independent witness for AI agents. `docs/architecture.md` is the map.

mod cgroup;
mod cli;
mod clock;
mod control;
mod doctor;
mod evidence;
mod launcher;
mod lease;
mod links;
mod mountinfo;
mod receiver;
mod report;
mod sensor;
mod stacks;
mod witness;

fn main() -> std::process::ExitCode {
    cli::main()
}
