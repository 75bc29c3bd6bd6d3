//! How a source differs from where it left a git ref. Git names the files; their present contents are the revision's.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use sightline_proto::catalog::{CompareRequest, Comparison, File, FileChange, Hashes, Source};
use sightline_proto::{Caller, Status};

use super::checkout::{Checkout, Difference};
use super::history::checkout_of;
use super::mirror::{Access, Blobs, Mirror, WHOLE_HISTORY};
use super::remote::{Remote, Secrets, check_ref};
use super::tree;
use crate::admission::{Admission, Entry};
use crate::sources::GIT;
use crate::{Catalog, Result};

/// Past this, changed files are only counted.
const MAX_COMPARED_BYTES: u64 = 24 << 20;
/// How many commits of a mirror are fetched, in turn, to find where two refs part.
const DEPTHS: [u32; 3] = [50, 1000, WHOLE_HISTORY];

/// One side of a changed file.
enum Version {
    Absent,
    /// By its object's id.
    InGit(String),
    Indexed(File),
    /// On disk, but left out of the index.
    Unread,
}

struct Changed {
    path: String,
    before: Version,
    after: Version,
    /// Changed both before and after it was staged, so perhaps back to what it was.
    may_be_restored: bool,
}

impl Changed {
    fn has_code(&self) -> bool {
        sightline_syntax::nature::may_name_code(&self.path) && !matches!(self.after, Version::Unread)
    }

    fn needed_objects(&self) -> impl Iterator<Item = &String> {
        [&self.before, &self.after].into_iter().filter_map(|version| match version {
            Version::InGit(id) if self.has_code() || self.may_be_restored => Some(id),
            _ => None,
        })
    }
}

fn indexed(entry: &Entry) -> Version {
    if entry.file.skipped.is_some() { Version::Unread } else { Version::Indexed(entry.file.clone()) }
}

/// A comparison in the making.
struct Collector {
    admission: Admission,
    comparison: Comparison,
    /// The position of each change whose present side is to be read from the store, with its hash.
    unfilled: Vec<(usize, String)>,
    bytes: u64,
}

impl Collector {
    /// `stores` are tried in turn for each object.
    fn add(&mut self, changed: Changed, stores: &mut [Blobs]) {
        let mut read = |id: &str| stores.iter_mut().find_map(|blobs| blobs.read(id).ok());
        if let (true, Version::InGit(id), Version::Indexed(file)) =
            (changed.may_be_restored, &changed.before, &changed.after)
            && read(id).is_some_and(|before| blake3::hash(&before).to_string() == file.hash)
        {
            return;
        }
        if !changed.has_code() || self.bytes > MAX_COMPARED_BYTES {
            return self.comparison.others.push(changed.path);
        }
        // The outer None is for a side that would not be indexed.
        let mut content = |version: &Version| match version {
            Version::Absent => Some(None),
            Version::Unread => None,
            Version::Indexed(file) => {
                self.bytes += file.size;
                Some(Some(Vec::new()))
            }
            Version::InGit(id) => {
                let bytes = read(id)?;
                self.bytes += bytes.len() as u64;
                let file = File { path: changed.path.clone(), size: bytes.len() as u64, ..File::default() };
                self.admission.admit(Entry { file, ..Entry::default() }, || Ok(bytes)).content.map(Some)
            }
        };
        let Some((before, after)) = content(&changed.before).zip(content(&changed.after)) else {
            return self.comparison.others.push(changed.path);
        };
        if let Version::Indexed(file) = changed.after {
            self.unfilled.push((self.comparison.changes.len(), file.hash));
        }
        self.comparison.changes.push(FileChange { path: changed.path, before, after });
    }

    fn add_all(&mut self, changed: Vec<Changed>, mut stores: Vec<Blobs>) {
        tokio::task::block_in_place(|| changed.into_iter().for_each(|changed| self.add(changed, &mut stores)));
    }
}

impl Catalog {
    pub async fn compare(&self, caller: &Caller, request: CompareRequest) -> Result<Comparison> {
        let source = self.record(&caller.workspace, &request.source).await?.source;
        let current = self.manifest(&source.id, &BTreeSet::from([String::new()])).await?;
        let mut collector =
            Collector { admission: self.admission, comparison: Comparison::default(), unfilled: Vec::new(), bytes: 0 };
        if source.kind == GIT {
            self.compare_mirror(&source, check_ref(&request.base)?, current, &mut collector).await?;
        } else {
            self.compare_checkout(caller, &source, &request.base, &current, &mut collector).await?;
        }
        let Collector { mut comparison, unfilled, .. } = collector;
        let (positions, hashes): (Vec<usize>, _) = unfilled.into_iter().unzip();
        for (position, content) in positions.into_iter().zip(self.get_contents(caller, Hashes { hashes }).await?.blobs)
        {
            comparison.changes[position].after = Some(content.data);
        }
        Ok(comparison)
    }

    async fn compare_mirror(
        &self,
        source: &Source,
        base: &str,
        mut current: HashMap<String, Entry>,
        collector: &mut Collector,
    ) -> Result<()> {
        let _writer = self.db.lock(&format!("source/{}", source.id)).await?;
        let (mirror, commit) = self.fetch_merge_base(source, base).await?;
        let (listing, mut blobs) = (mirror.list(&commit).await?, mirror.blobs()?);
        let mut changed = Vec::new();
        // In a git source, a file's stamp is its object's id.
        for old in tokio::task::block_in_place(|| tree::entries(&listing, &mut blobs))? {
            let new = current.remove(&old.file.path);
            if new.as_ref().is_none_or(|new| new.stamp != old.stamp) {
                let before = if old.file.skipped.is_some() { Version::Unread } else { Version::InGit(old.stamp) };
                let after = new.as_ref().map_or(Version::Absent, indexed);
                changed.push(Changed { path: old.file.path, before, after, may_be_restored: false });
            }
        }
        for (path, new) in current.into_iter().collect::<BTreeMap<_, _>>() {
            changed.push(Changed { path, before: Version::Absent, after: indexed(&new), may_be_restored: false });
        }
        collector.add_all(changed, vec![blobs]);
        Ok(())
    }

    async fn fetch_merge_base(&self, source: &Source, base: &str) -> Result<(Mirror, String)> {
        for depth in DEPTHS {
            let (_, tip) = self.fetch(source, base, depth).await?;
            let (mirror, newest) = self.fetch(source, source.r#ref.as_deref().unwrap_or("HEAD"), depth).await?;
            if let Some(common) = mirror.merge_base(&tip, source.commit.as_ref().unwrap_or(&newest)).await {
                return Ok((mirror, common));
            }
        }
        Err(Status::failed_precondition(format!(
            "`{}` shares no history with `{base}`; send `diff` instead",
            source.name
        )))
    }

    async fn compare_checkout(
        &self,
        caller: &Caller,
        source: &Source,
        base: &str,
        current: &HashMap<String, Entry>,
        collector: &mut Collector,
    ) -> Result<()> {
        let checkout = checkout_of(source).ok_or_else(|| {
            let name = &source.name;
            Status::failed_precondition(format!("`{name}` has no git history here; send `diff` instead of `base`"))
        })?;
        let commit = checkout.merge_base(base).await?;
        if checkout.is_sparse().await {
            let warning = "this is a sparse checkout, so what depends on the change from outside it is not seen";
            collector.comparison.warnings.push(warning.to_owned());
        }
        // The checkout, then each submodule: its commit in the base, and its path with a final slash.
        let mut pending = vec![(checkout, Some(commit), String::new())];
        while let Some((checkout, commit, prefix)) = pending.pop() {
            let lacks_objects = |cause: Status| {
                let command = format!("git -C {}. diff --stat {}", prefix, commit.as_deref().unwrap_or_default());
                let advice = format!("In a partial clone, `{command}` fetches what is needed");
                Status::failed_precondition(format!("`{base}` cannot be read: {}. {advice}", cause.message()))
            };
            let differences = checkout.differences(commit.as_deref()).await.map_err(lacks_objects)?;
            let changed: Vec<Changed> = (differences.files.into_iter())
                .filter_map(|(path, difference)| changed_file(&checkout, &prefix, &path, difference, current))
                .collect();
            let stores =
                self.stores_for(caller, source, &checkout, commit.as_deref(), &changed).await.map_err(lacks_objects)?;
            collector.add_all(changed, stores);

            for (path, Difference { base, staged, .. }) in differences.submodules {
                let (folder, path) = (checkout.root.join(&path), format!("{prefix}{path}"));
                let inner = Checkout::around(&folder).filter(|inner| inner.prefix().is_empty() && !folder.is_symlink());
                let has_base = match (&inner, &base) {
                    (Some(inner), Some(base)) => inner.commit(base).await.is_some(),
                    _ => true,
                };
                match inner.filter(|_| has_base && staged.is_some()) {
                    Some(inner) => pending.push((inner, base, path + "/")),
                    None if base == staged && has_base => {}
                    None => {
                        collector.comparison.warnings.push(format!(
                            "the submodule {path} changed, but its two commits are not both here, so its files are not \
                             compared; run `git submodule update --init` and fetch its history"
                        ));
                        collector.comparison.others.push(path);
                    }
                }
            }
        }
        Ok(())
    }

    /// Where the objects of `changed` can be read. Those that a partial clone lacks are fetched into a mirror of our
    /// own, as a fetch in the clone would change it and run what its settings name.
    async fn stores_for(
        &self,
        caller: &Caller,
        source: &Source,
        checkout: &Checkout,
        commit: Option<&str>,
        changed: &[Changed],
    ) -> Result<Vec<Blobs>> {
        let Some(url) = checkout.promisor_url().await else { return Ok(vec![checkout.blobs()?]) };
        let _writer = self.db.lock(&format!("objects/{}", source.id)).await?;
        let mirror = Mirror::open(self.mirror_folder(&source.id)).await?;
        let (missing, mut fetched) = (checkout.missing_objects(commit).await?, mirror.blobs()?);
        let needed = changed.iter().flat_map(Changed::needed_objects).filter(|id| missing.contains(*id));
        let lacking: Vec<String> =
            tokio::task::block_in_place(|| needed.filter(|id| fetched.read(id).is_err()).cloned().collect());
        if !lacking.is_empty() {
            caller.require_local("have a partial clone's objects fetched")?;
            let (remote, secrets) = Remote::parse(&url, Secrets::default())?;
            mirror.fetch_objects(Access { remote, secrets, address: None, trusted: true }, &lacking).await?;
        }
        // In this order, as git exits when a partial clone is asked for what it cannot fetch.
        Ok(vec![mirror.blobs()?, checkout.blobs()?])
    }
}

fn changed_file(
    checkout: &Checkout,
    prefix: &str,
    inner_path: &str,
    difference: Difference,
    current: &HashMap<String, Entry>,
) -> Option<Changed> {
    let path = format!("{prefix}{inner_path}");
    let after = match (current.get(&path), difference.staged) {
        (Some(entry), _) => indexed(entry),
        (None, _) if checkout.root.join(inner_path).symlink_metadata().is_ok_and(|file| !file.is_dir()) => {
            Version::Unread
        }
        // Changed by a commit, and outside the sparse checkout.
        (None, Some(staged)) if !difference.is_unstaged => Version::InGit(staged),
        (None, _) => Version::Absent,
    };
    let is_nothing = match after {
        Version::Absent => difference.base.is_none(),
        Version::Unread => difference.is_untracked,
        _ => false,
    };
    let before = difference.base.map_or(Version::Absent, Version::InGit);
    (!is_nothing).then_some(Changed {
        path,
        before,
        after,
        may_be_restored: difference.is_staged && difference.is_unstaged,
    })
}
