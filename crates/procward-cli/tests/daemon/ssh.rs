//! `--host` and `api`, through a real `sshd` on loopback.

use std::ffi::OsStr;
use std::net::TcpListener;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use procward_testkit::{Launch, Process, Running, World, json, sandbox};

use crate::support::*;

const SSHD: &str = "/usr/sbin/sshd";

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Makes `far` the name of this loopback port, in a configuration that is the test's own.
fn configure_client(world: &World, port: u16) {
    let folder = world.path("");
    let folder = folder.display();
    world.write(
        "ssh_config",
        format!(
            "Host far\nHostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/user\n\
             IdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\nHostKeyAlias far\n\
             UserKnownHostsFile {folder}/known\nGlobalKnownHostsFile /dev/null\n"
        ),
    );
    world.write("ssh", format!("#!/bin/sh\nexec ssh -F {folder}/ssh_config \"$@\""));
}

/// The far side has the sandbox's folders.
fn start_server(world: &World) -> Running {
    // sshd insists on /run/sshd; this mount is seen only in the sandbox.
    let prepare = "mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd
        for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
        echo far $(cat host.pub) > known";
    world.sh(prepare).run().assert_code(0);
    let port = free_port();
    configure_client(world, port);
    let [folder, runtime, state] = [world.path(""), world.runtime_folder(), world.state_folder()]
        .map(|path| path.display().to_string());
    let config = world.write(
        "sshd_config",
        format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\n\
             AuthorizedKeysFile {folder}/user.pub\nAuthenticationMethods publickey\n\
             StrictModes no\nUsePAM no\nPermitUserRC no\nDisableForwarding yes\n\
             SetEnv HOME={folder} PROCWARD_DIR={runtime} XDG_STATE_HOME={state}\n"
        ),
    );
    let mut server = world.command(SSHD).args(["-D", "-e", "-f"]).arg(config).start();
    server.stderr.expect("Server listening");
    server
}

/// The near side has a runtime folder of its own, so it can see sessions only through `ssh`.
fn remote(world: &World, words: &str) -> Command {
    let mut command = world.procward(&format!("--host far {words}"));
    command.env("PROCWARD_SSH", world.path("ssh")).env("PROCWARD_REMOTE_BIN", world.binary());
    command.env("PROCWARD_DIR", world.path("near"));
    command
}

#[test]
fn arguments_stay_data_and_statuses_come_back() {
    sandbox!([Root, Namespace, Program(SSHD), Program("ssh")], |world| {
        let _server = start_server(world);
        let words = [&b"$(echo x); `echo y` 'a\" * ~"[..], b"", b"--host", b"two\nlines\xff"];
        let mut printf = remote(world, "run -- printf %s|");
        let printed = printf.args(words.map(OsStr::from_bytes)).run().assert_code(0);
        assert_eq!(printed.bytes, [words.join(&b'|'), b"|".into()].concat());
        remote(world, "run -- sh -c").arg("exit 7").run().assert_code(7);
        remote(world, "screen nobody").run().assert_code(1).assert_says("no run is called");
    });
}

#[test]
fn a_dropped_link_loses_no_session() {
    sandbox!([Root, Namespace, Program(SSHD), Program("ssh")], |world| {
        let server = start_server(world);
        let started = remote(world, "start --json --name web -- cat").json();
        let mut api = remote(world, "api").start();
        api.send(request(1, "send", json!({"run": "web", "text": "before", "enter": true})));
        assert_eq!(api.stdout.json()["result"], json!({"offset": 0}));
        let mut terminal = remote(world, "attach web").start_in_terminal();
        terminal.expect("before");
        terminal.type_line("during");
        terminal.expect("during");

        let links = server.descendants().into_iter();
        links.filter(|it| it.status("Name").starts_with("sshd")).for_each(|link| link.kill());
        api.finish().assert_code(1).assert_says("far is unknown");
        terminal.expect("far is unknown");
        assert!(Process::from_json(&started["pids"]["root"]).is_alive());
        let screen = remote(world, "screen web").run().assert_code(0).stdout;
        assert_eq!(screen, "before\nbefore\nduring\nduring\n");

        remote(world, "stop web --force").run().assert_code(0);
        server.kill();
        assert_nothing_left(world);
    });
}

#[test]
fn an_unreachable_machine_is_unknown_and_never_empty() {
    sandbox!([Program("ssh")], |world| {
        configure_client(world, free_port());
        let listed = remote(world, "ls --json").run().assert_code(1).assert_says("far is unknown");
        assert_eq!(listed.stdout, "");
        remote(world, "run -- true").run().assert_code(125);
    });
}

#[test]
fn a_destination_is_never_an_option() {
    sandbox!(|world| {
        let ssh = world.write("ssh", "#!/bin/sh\necho \"$@\"");
        let with_host = |host: &str| {
            world
                .procward("")
                .args([&format!("--host={host}"), "ls"])
                .env("PROCWARD_SSH", &ssh)
                .run()
        };
        for host in ["-V", "", "far -V"] {
            assert_eq!(with_host(host).assert_code(2).stdout, "");
        }
        assert_eq!(with_host("me@far").stdout, "-T -e none -- me@far procward remote bHMA\n");
    });
}
