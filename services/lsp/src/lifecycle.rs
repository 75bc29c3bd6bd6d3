//! Starting servers and opening files ahead of need. Queries do both on their own.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use sightline_proto::lsp::{Document, OpenRequest, Outcome, Query, Target};

use crate::Result;
use crate::session::Session;
use crate::text::Text;

/// Starts the server that was named on the command line, or else that of the commonest language.
pub async fn start(session: &Arc<Session>, _: &Target, _: Query) -> Result<Outcome> {
    let table = &session.config.table;
    let mut notes = Vec::new();
    if let Some(entry) = table.only() {
        drop(session.server(entry).await?);
    } else {
        let mut counts = BTreeMap::new();
        for entry in session.checkout.files(|_| true).iter().filter_map(|path| table.by_extension(path)) {
            counts.entry(&entry.name).or_insert((0, entry)).0 += 1;
        }
        if let Some((_, entry)) = counts.into_values().max_by_key(|(count, _)| *count)
            && let Err(error) = session.server(entry).await
        {
            notes.push(session.announcer.scrub_error(&error).message().to_owned());
        }
    }
    Ok(Outcome { path: session.announcer.shown(&session.checkout.root), notes })
}

pub async fn restart(session: &Arc<Session>, target: &Target, query: Query) -> Result<Outcome> {
    session.reset().await;
    start(session, target, query).await
}

pub async fn open(session: &Arc<Session>, target: &Target, request: OpenRequest) -> Result<Outcome> {
    let path = session.checkout.path(&target.file_path)?;
    if request.text.is_none() {
        Text::read(&path)?;
    }
    session.open(&path, &target.language_id, request.text.map(|text| Arc::new(Text::new(text))))?;
    let focus = session.focus_on(path.clone(), "").await.inspect_err(|_| _ = session.opened.lock().remove(&path))?;
    session.recheck(0);
    Ok(Outcome { path: session.announcer.shown(&focus.path), notes: Vec::new() })
}

pub async fn close(session: &Arc<Session>, target: &Target, _: Query) -> Result<Outcome> {
    let path = session.checkout.path(&target.file_path)?;
    let opened = session.opened.lock().remove(&path);
    // A server that cannot start has nothing to close.
    if let Some(opened) = opened
        && let Ok(mut server) = session.server(&opened.entry).await
    {
        server.close(&path);
        session.announcer.changed(&path, true).await;
        session.recheck(0);
    }
    Ok(Outcome { path: session.announcer.shown(&path), notes: Vec::new() })
}

pub async fn watch(session: &Arc<Session>, target: &Target, _: Query) -> Result<Outcome> {
    let open_before = session.opened.lock().len();
    let path = match target.file_path.as_str() {
        "" => String::new(),
        _ => session.announcer.shown(&session.focus(target).await?.path),
    };
    // Subscriptions are renewed often, and a renewal gives nothing new to check.
    if !session.watched.swap(true, Ordering::Relaxed) || session.opened.lock().len() != open_before {
        session.recheck(0);
    }
    Ok(Outcome { path, notes: Vec::new() })
}

pub fn documents(session: &Session) -> Vec<Document> {
    let all = session.opened.lock();
    all.iter()
        .map(|(path, opened)| Document { path: session.announcer.shown(path), language_id: opened.language.clone() })
        .collect()
}
