//! [`Admission`] in a model of the daemon, explored over every interleaving of its clients, their
//! creates and retires, sessions' exits, silent connections, TERM and the clock.

use std::collections::HashSet;
use std::time::Duration;

use procward_core::Moment;
use procward_core::retirement::{Admission, HANDSHAKE_LIMIT, Occupancy};

const ADOPT_WITHIN: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Plan {
    Create,
    Retire,
    /// Connects, and never authenticates.
    Lurk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Phase {
    Away,
    Stranger { until: Moment },
    Authenticated,
    Waiting,
    Answered,
    Gone,
}

/// What became of a client's create.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Work {
    None,
    InFlight,
    Live,
    Exited,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Client {
    plan: Plan,
    phase: Phase,
    work: Work,
}

/// A way to drive the machine wrongly, which the exploration has to notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Fault {
    IgnoresRequests,
    IgnoresSessions,
    ExitsWithoutDraining,
    ServesAfterClosing,
    ForgetsItsDeadline,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct World {
    fault: Option<Fault>,
    now: Moment,
    daemon: Option<Admission>,
    /// Whether this daemon got TERM, and whether one may still be sent.
    is_terminated: bool,
    may_terminate: bool,
    clients: Vec<Client>,
}

type Step = Result<World, &'static str>;

const LOST: &str = "an accepted create was lost";
const HARMED: &str = "the daemon retired under a live session, or one about to be";
const STAYED: &str = "an empty daemon stayed";
const EVICTED: &str = "the daemon retired under another client";

impl World {
    fn count(&self, is_counted: impl Fn(&Client) -> bool) -> usize {
        self.clients.iter().filter(|client| is_counted(client)).count()
    }

    fn truth(&self) -> Occupancy {
        use Phase::*;
        Occupancy {
            clients: self.count(|it| matches!(it.phase, Authenticated | Waiting | Answered)),
            strangers: self.count(|it| matches!(it.phase, Stranger { .. })),
            in_flight: self.count(|it| it.work == Work::InFlight),
            sessions: self.count(|it| it.work == Work::Live),
        }
    }

    fn occupancy(&self) -> Occupancy {
        match self.fault {
            Some(Fault::IgnoresRequests) => Occupancy { in_flight: 0, ..self.truth() },
            Some(Fault::IgnoresSessions) => Occupancy { sessions: 0, ..self.truth() },
            _ => self.truth(),
        }
    }

    /// One event, and the review that follows each.
    fn after(&self, event: impl FnOnce(&mut Self)) -> Step {
        let mut next = self.clone();
        event(&mut next);
        let (occupancy, truth) = (next.occupancy(), next.truth());
        next.daemon.iter_mut().for_each(|daemon| daemon.review(occupancy, next.now));
        if next.daemon == Some(Admission::Closed) && !next.is_terminated {
            if truth.sessions + truth.in_flight > 0 {
                return Err(HARMED);
            }
            if self.daemon != next.daemon && truth.clients > 1 {
                return Err(EVICTED);
            }
        }
        // Clients with the same plan are interchangeable.
        next.clients.sort();
        Ok(next)
    }

    fn steps(&self) -> Vec<Step> {
        let mut steps: Vec<Step> = (0..self.clients.len()).flat_map(|n| self.steps_of(n)).collect();
        let Some(daemon) = self.daemon else { return steps };
        let is_drained =
            self.truth().in_flight == 0 || self.fault == Some(Fault::ExitsWithoutDraining);
        if daemon == Admission::Closed && is_drained {
            steps.push(self.exit());
        }
        if self.may_terminate {
            steps.push(self.after(|it| {
                (it.daemon, it.is_terminated, it.may_terminate) =
                    (Some(Admission::Closed), true, false)
            }));
        }
        let own = daemon.deadline().filter(|_| self.fault != Some(Fault::ForgetsItsDeadline));
        let handshakes = self.clients.iter().filter_map(|client| match client.phase {
            Phase::Stranger { until } => Some(until),
            _ => None,
        });
        steps.extend(handshakes.chain(own).min().map(|moment| self.after(|it| it.reach(moment))));
        steps
    }

    fn steps_of(&self, n: usize) -> Vec<Step> {
        let Client { plan, phase, work } = self.clients[n];
        let enter = |phase| self.after(|it| it.clients[n].phase = phase);
        let is_closed = self.daemon == Some(Admission::Closed);
        let mut steps = match (phase, plan) {
            // A launcher may die before it connects.
            (Phase::Away, _) if self.daemon.is_none() => {
                let daemon = Some(Admission::Unadopted { until: self.now + ADOPT_WITHIN });
                let connected = Phase::Stranger { until: self.now + HANDSHAKE_LIMIT };
                let launch =
                    |phase| self.after(|it| (it.daemon, it.clients[n].phase) = (daemon, phase));
                vec![launch(connected), launch(Phase::Gone)]
            }
            (Phase::Away, _) if is_closed => vec![],
            (Phase::Away, _) => vec![enter(Phase::Stranger { until: self.now + HANDSHAKE_LIMIT })],
            (Phase::Stranger { .. }, Plan::Lurk) | (Phase::Gone, _) => vec![],
            (Phase::Stranger { .. }, _) => vec![self.after(|it| {
                let is_admitted = it.daemon.as_mut().unwrap().admit();
                it.clients[n].phase = if is_admitted { Phase::Authenticated } else { Phase::Away };
            })],
            (Phase::Authenticated, _)
                if is_closed && self.fault != Some(Fault::ServesAfterClosing) =>
            {
                vec![enter(Phase::Away)]
            }
            (Phase::Authenticated, Plan::Create) => vec![self.after(|it| {
                it.clients[n] = Client { plan, phase: Phase::Waiting, work: Work::InFlight }
            })],
            (Phase::Authenticated, _) => vec![self.after(|it| {
                let _ = it.daemon.as_mut().unwrap().retire(self.occupancy());
                // It may as well go on to create.
                it.clients[n] = Client { plan: Plan::Create, phase, work };
            })],
            (Phase::Waiting | Phase::Answered, _) => vec![],
        };
        if matches!(phase, Phase::Authenticated | Phase::Waiting | Phase::Answered) {
            steps.push(enter(Phase::Gone));
        }
        match work {
            Work::InFlight => steps.push(self.after(|it| {
                let phase = if phase == Phase::Waiting { Phase::Answered } else { phase };
                it.clients[n] = Client { plan, phase, work: Work::Live };
            })),
            Work::Live => steps.push(self.after(|it| it.clients[n].work = Work::Exited)),
            Work::None | Work::Exited => {}
        }
        steps
    }

    fn reach(&mut self, moment: Moment) {
        self.now = moment;
        for client in &mut self.clients {
            if matches!(client.phase, Phase::Stranger { until } if until <= moment) {
                client.phase = Phase::Gone;
            }
        }
    }

    /// Whoever has not been served tries the next daemon.
    fn exit(&self) -> Step {
        if self.truth().in_flight > 0 {
            return Err(LOST);
        }
        self.after(|it| {
            (it.daemon, it.is_terminated) = (None, false);
            for client in &mut it.clients {
                let is_done = matches!(client.phase, Phase::Answered | Phase::Gone);
                client.phase = if is_done { Phase::Gone } else { Phase::Away };
            }
        })
    }
}

/// No path has a cycle, so "always leaves" means that every path ends without a daemon.
fn explore(
    world: &World,
    path: &mut HashSet<World>,
    done: &mut HashSet<World>,
) -> Result<(), &'static str> {
    if done.contains(world) {
        return Ok(());
    }
    assert!(path.insert(world.clone()), "a cycle through {world:?}");
    let steps = world.steps();
    if steps.is_empty() && world.daemon.is_some() {
        return Err(STAYED);
    }
    steps.into_iter().try_for_each(|step| explore(&step?, path, done))?;
    done.extend(path.take(world));
    Ok(())
}

/// Returns the number of states.
fn check(plans: &[Plan], may_terminate: bool, fault: Option<Fault>) -> Result<usize, &'static str> {
    let clients =
        plans.iter().map(|&plan| Client { plan, phase: Phase::Away, work: Work::None }).collect();
    let now = Moment::default();
    let world = World { fault, now, daemon: None, is_terminated: false, may_terminate, clients };
    let mut done = HashSet::new();
    explore(&world, &mut HashSet::new(), &mut done).map(|()| done.len())
}

#[test]
fn no_create_is_lost_no_session_is_harmed_and_an_empty_daemon_leaves() {
    use Plan::*;
    for (plans, may_terminate) in [
        (&[Create, Create, Retire, Retire][..], true),
        (&[Create, Create, Retire, Lurk], true),
        (&[Create, Retire, Lurk, Lurk], true),
    ] {
        let states = check(plans, may_terminate, None).unwrap();
        println!("{plans:?}: {states} states");
        assert!(states > 1000);
    }
}

#[test]
fn the_exploration_finds_each_planted_fault() {
    for (fault, may_terminate, finding) in [
        (Fault::IgnoresRequests, false, HARMED),
        (Fault::IgnoresSessions, false, HARMED),
        (Fault::ServesAfterClosing, false, HARMED),
        (Fault::ExitsWithoutDraining, true, LOST),
        (Fault::ForgetsItsDeadline, false, STAYED),
    ] {
        let found = check(&[Plan::Create, Plan::Retire], may_terminate, Some(fault));
        assert_eq!(found, Err(finding), "{fault:?}");
    }
}

#[test]
fn a_procession_of_strangers_cannot_keep_a_vacant_daemon() {
    let (mut admission, start) = (Admission::Open, Moment::default());
    let strangers = Occupancy { strangers: 1, ..Occupancy::default() };
    for elapsed in [Duration::ZERO, HANDSHAKE_LIMIT / 2] {
        admission.review(strangers, start + elapsed);
        assert_eq!(admission.deadline(), Some(start + HANDSHAKE_LIMIT));
    }
    admission.review(strangers, start + HANDSHAKE_LIMIT);
    assert_eq!(admission, Admission::Closed);
}
