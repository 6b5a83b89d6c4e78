//! The work that may wait on a host, done on other threads so that the keyboard never does.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::thread;

use procward::monitor::{Attention, Insides, Monitor, Overview};
use procward::ops::{self, Prune, Pruned, Query, Selection, Stopped};
use procward::wire::Authority;
use procward::{Result, RunId, Store};

#[derive(Clone, Debug, PartialEq)]
pub enum Errand {
    Stop {
        id: RunId,
        force: bool,
    },
    /// Finds out which of these a prune would end.
    Plan(Vec<RunId>),
    /// Ends at most these.
    Prune(Vec<RunId>),
}

pub enum News {
    /// A look, which may have been a refresh too.
    Seen(Option<Result<Overview>>, Insides),
    Stopped(RunId, Result<Stopped>),
    Planned(Result<Pruned>),
    Pruned(Result<Pruned>),
}

#[derive(Clone)]
struct Messenger(mpsc::Sender<News>, Arc<UnixStream>);

impl Messenger {
    /// Nobody listens once `top` is leaving.
    fn tell(&self, news: News) {
        let _ = self.0.send(news);
        let _ = (&*self.1).write(&[0]);
    }
}

pub struct Errands {
    store: Store,
    query: Query,
    looks: mpsc::Sender<(Attention, bool)>,
    /// What the last look was for.
    attention: Attention,
    is_looking: bool,
    messenger: Messenger,
    news: mpsc::Receiver<News>,
    bell: UnixStream,
}

impl Errands {
    pub fn new(store: &Store, query: Query, mut monitor: Monitor) -> io::Result<Self> {
        let ((bell, rope), (sender, news)) = (UnixStream::pair()?, mpsc::channel());
        let (messenger, (looks, wanted)) = (Messenger(sender, rope.into()), mpsc::channel());
        let lookout = messenger.clone();
        thread::Builder::new().spawn(move || {
            for (attention, is_refresh) in wanted {
                let overview = bool::then(is_refresh, || monitor.refresh(&attention));
                lookout.tell(News::Seen(overview, monitor.look_inside(&attention)));
            }
        })?;
        let (store, attention) = (store.clone(), Attention::default());
        Ok(Self { store, query, looks, attention, is_looking: false, messenger, news, bell })
    }

    /// Begins a look, if none is under way and it could show something new. Says whether it did.
    pub fn look(&mut self, attention: Attention, is_refresh: bool) -> bool {
        let Attention { opened, previewed, .. } = &self.attention;
        let is_news =
            is_refresh || (opened, previewed) != (&attention.opened, &attention.previewed);
        if self.is_looking || !is_news {
            return false;
        }
        self.attention = attention.clone();
        self.is_looking = true;
        self.looks.send((attention, is_refresh)).is_ok()
    }

    pub fn is_looking(&self) -> bool {
        self.is_looking
    }

    pub fn run(&self, errand: Errand) -> io::Result<()> {
        let (store, query) = (self.store.clone(), self.query.clone());
        let messenger = self.messenger.clone();
        thread::Builder::new()
            .spawn(move || messenger.tell(perform(&store, query, errand)))
            .map(drop)
    }

    /// Readable when there is news.
    pub fn bell(&self) -> &UnixStream {
        &self.bell
    }

    /// Call it when the bell has rung.
    pub fn news(&mut self) -> Vec<News> {
        let _ = self.bell.read(&mut [0; 64]);
        let news: Vec<News> = self.news.try_iter().collect();
        self.is_looking &= !news.iter().any(|news| matches!(news, News::Seen(..)));
        news
    }
}

fn perform(store: &Store, query: Query, errand: Errand) -> News {
    let prune = |ids: &[RunId], dry_run| {
        let mut pruned = ops::prune(store, &Prune { query, dry_run, only: Some(ids.into()) })?;
        pruned.kept.retain(|kept| ids.contains(&kept.id));
        Ok(pruned)
    };
    match errand {
        Errand::Plan(ids) => News::Planned(prune(&ids, true)),
        Errand::Prune(ids) => News::Pruned(prune(&ids, false)),
        Errand::Stop { id, force } => {
            let (runs, authority) = (vec![id.to_string()], Authority { key: None, force });
            News::Stopped(
                id,
                ops::stop(store, &Selection { runs, authority, ..Default::default() }),
            )
        }
    }
}
