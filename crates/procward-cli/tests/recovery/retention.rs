//! Which reports and logs are kept.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use procward_testkit::{Launch, World, sandbox};

/// Runs to the end, and returns the id.
fn finish(world: &World, verb: &str, name: &str) -> String {
    world.procward(&format!("{verb} --name {name} -- echo hi")).run().assert_code(0);
    let report = world.procward(&format!("wait {name} --json")).json();
    world.wait_empty();
    report["id"].as_str().unwrap().into()
}

fn report_of(world: &World, id: &str) -> PathBuf {
    world.state_folder().join(format!("procward/finished/{id}.json"))
}

fn backdate(path: &Path, hours: u64) {
    let then = SystemTime::now() - Duration::from_secs(hours * 3600);
    fs::File::open(path).unwrap().set_modified(then).unwrap();
}

#[test]
fn a_burst_of_runs_evicts_runs_and_no_session() {
    sandbox!(|world| {
        let (session, run) = (finish(world, "start", "session"), finish(world, "run", "run"));
        backdate(&report_of(world, &session), 1);
        let report = world.read(report_of(world, &run));
        for id in (0..1100).map(|index| format!("a{index:07}")) {
            fs::write(report_of(world, &id), report.replace(&run, &id)).unwrap();
            fs::set_permissions(report_of(world, &id), fs::Permissions::from_mode(0o600)).unwrap();
        }
        world.procward("sweep").run().assert_code(0);
        let files = fs::read_dir(world.state_folder().join("procward/finished")).unwrap().flatten();
        assert_eq!(files.filter(|it| it.path().extension().is_some()).count(), 1000);
        assert_eq!(world.procward("logs session").run().stdout, "hi\n");
    });
}

#[test]
fn the_oldest_logs_go_when_all_pass_a_gibibyte() {
    sandbox!(|world| {
        let ids = ["old", "middle", "new"].map(|name| finish(world, "start", name));
        for (id, hours) in ids.iter().zip([3, 2, 1]) {
            backdate(&report_of(world, id), hours);
            let sparse = world.state_folder().join(format!("procward/logs/{id}/ballast"));
            fs::File::create(sparse).unwrap().set_len(400 << 20).unwrap();
        }
        world.procward("sweep").run().assert_code(0);
        assert_eq!(ids.map(|id| report_of(world, &id).exists()), [false, true, true]);
    });
}

#[test]
fn a_value_of_a_later_release_hides_no_session() {
    sandbox!(|world| {
        let path = report_of(world, &finish(world, "start", "web"));
        let later = world.read(&path).replace(r#""ended_by":"exit""#, r#""ended_by":"later""#);
        assert!(later.contains("later"));
        fs::write(path, later).unwrap();
        assert_eq!(world.procward("ls --json").json()[0]["name"], "web");
        assert_eq!(world.procward("logs web").run().stdout, "hi\n");
    });
}
