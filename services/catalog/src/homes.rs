//! Which workspace a local folder belongs to, as the folder gains or loses a repository, or is moved.

use std::path::{Path, PathBuf};

use sightline_proto::catalog::{MoveWorkspaceRequest, Source, Workspace, WorkspaceName};
use sightline_proto::{Caller, Status};
use sightline_store::params;

use crate::folder::{self, path_text};
use crate::workspaces::DEFAULT;
use crate::{Catalog, Result, name_variants};

impl Catalog {
    /// The workspaces that stand for `root` or once did, the present one first.
    async fn claimants(&self, root: &Path) -> Result<Vec<Workspace>> {
        let mut claimants = Vec::new();
        for home in folder::homes_of(root) {
            let is_at = "home = $1 OR id IN (SELECT workspace FROM merged_homes WHERE home = $1)";
            for workspace in self.workspaces(is_at, params![path_text(&home)?]).await? {
                if !claimants.contains(&workspace) {
                    claimants.push(workspace);
                }
            }
        }
        Ok(claimants)
    }

    /// The workspace of a local folder, made on first use. Any other that stood for it is marked to be merged in.
    pub async fn workspace_of_folder(&self, root: &Path) -> Result<Workspace> {
        if self.claimants(root).await?.is_empty() {
            self.follow_move(root).await?;
        }
        let home = folder::home_of(root);
        for name in name_variants(&folder::short_name(&home)).filter(|name| name != DEFAULT) {
            let claimants = self.claimants(root).await?;
            let Some((own, former)) = claimants.split_first() else {
                if let Some(workspace) = self.workspace_of_lost_repository(root).await? {
                    return Ok(workspace);
                }
                self.insert_workspace(&name, Some(path_text(&home)?)).await?;
                continue;
            };
            // After a repository is lost its home stays, as the other folders that were in it look for that.
            let is_outdated = |known: &String| folder::homes_of(root)[1..].contains(&known.into());
            if home != root && own.home.as_ref().is_some_and(is_outdated) {
                self.db
                    .execute("UPDATE workspaces SET home = $2 WHERE id = $1", params![&own.id, path_text(&home)?])
                    .await?;
            }
            for former in former.iter().filter(|former| former.successor.is_none() && own.successor.is_none()) {
                self.db
                    .execute("UPDATE workspaces SET successor = $2 WHERE id = $1", params![&former.id, &own.id])
                    .await?;
            }
            return Ok(own.clone());
        }
        unreachable!("the names never run out")
    }

    /// For a folder further down in what used to be a repository.
    async fn workspace_of_lost_repository(&self, root: &Path) -> Result<Option<Workspace>> {
        let has_source = "id IN (SELECT workspace FROM sources WHERE kind = 'folder' AND location = $1)";
        let is_lost = |home: &Path| home.ends_with(".git") && !home.exists() && root.starts_with(folder::tree_of(home));
        let holders = self.workspaces(has_source, params![path_text(root)?]).await?;
        Ok(holders.into_iter().find(|holder| holder.home.as_ref().is_some_and(|home| is_lost(home.as_ref()))))
    }

    /// The workspace that answers for the folder of `id` in its place, if another does.
    pub async fn superseding(&self, id: &str) -> Result<Option<Workspace>> {
        let Some(own) = self.workspaces("id = $1", params![id]).await?.pop() else { return Ok(None) };
        if let Some(successor) = &own.successor {
            return Ok(self.workspaces("id = $1", params![successor]).await?.pop());
        }
        let Some(home) = own.home.as_ref().map(Path::new).filter(|home| !folder::is_git_folder(home)) else {
            return Ok(None);
        };
        let claimants = self.claimants(folder::tree_of(home)).await?;
        let is_former = claimants.iter().skip(1).any(|former| former.id == id);
        Ok(claimants.into_iter().next().filter(|_| is_former))
    }

    /// Notes what will later tell that the folder has been moved, or that its worktree has been removed.
    pub async fn remember_folder(&self, source: &Source) -> Result<()> {
        let root = Path::new(&source.location);
        let worktree = folder::linked_worktree_of(root).and_then(Path::to_str).unwrap_or_default();
        let known = params![&source.id, folder::folder_id(root).unwrap_or_default(), worktree];
        let same = "SELECT 1 FROM sources WHERE id = $1 AND folder_id = $2 AND worktree = $3";
        if self.db.first(same, known.clone()).await?.is_none() {
            self.db.execute("UPDATE sources SET folder_id = $2, worktree = $3 WHERE id = $1", known).await?;
        }
        Ok(())
    }

    /// If `root` is a folder that has vanished from elsewhere, its workspace comes after it.
    async fn follow_move(&self, root: &Path) -> Result<()> {
        let Some(id) = folder::folder_id(root) else { return Ok(()) };
        let query = "SELECT location, home FROM sources JOIN workspaces ON workspaces.id = workspace
                     WHERE folder_id = $1 AND home IS NOT NULL";
        for row in self.db.all(query, params![id]).await? {
            let (location, home) = (PathBuf::from(row.get::<String>(0)?), PathBuf::from(row.get::<String>(1)?));
            let from = folder::tree_of(&home);
            let Ok(inside) = location.strip_prefix(from) else { continue };
            let to = root.ancestors().nth(inside.components().count()).filter(|_| root.ends_with(inside));
            if let Some(to) = to.filter(|_| !from.exists()) {
                return self.relocate(from, to).await.map(drop);
            }
        }
        Ok(())
    }

    pub async fn move_workspace(&self, caller: &Caller, request: MoveWorkspaceRequest) -> Result<Workspace> {
        caller.require_local("move a workspace")?;
        let to = folder::checked_root(&request.to)?;
        let from = folder::resolved_as_far_as_it_exists(Path::new(&request.from));
        if let Some(name) = self.relocate(&from, &to).await? {
            return self.find_workspace(caller, WorkspaceName { name }).await;
        }
        // It may have followed by itself.
        let followed = self.workspaces("moved_from = $1", params![path_text(&from)?]).await?;
        let is_there =
            |workspace: &Workspace| workspace.home.as_ref().is_some_and(|home| Path::new(home).starts_with(&to));
        (followed.into_iter().find(is_there))
            .ok_or_else(|| Status::not_found(format!("no workspace was indexed at {}", from.display())))
    }

    /// Points all that was at or below `from` at `to`, and gives the workspace that now stands for it.
    async fn relocate(&self, from: &Path, to: &Path) -> Result<Option<String>> {
        let moved = |path: &str| {
            let rest = Path::new(path).strip_prefix(from).ok()?;
            to.components().chain(rest.components()).collect::<PathBuf>().to_str().map(str::to_owned)
        };
        let (mut owner, mut doubles) = (None, Vec::new());
        let folders = self.records("kind = 'folder'", params![]).await?;
        let mut tx = self.db.begin().await?;
        for source in folders.iter().map(|record| &record.source) {
            let Some(location) = moved(&source.location) else { continue };
            let is_double = |other: &&Source| {
                other.id != source.id && other.workspace == source.workspace && other.location == location
            };
            doubles.extend(folders.iter().map(|record| &record.source).filter(is_double).cloned());
            tx.execute("UPDATE sources SET location = $2 WHERE id = $1", params![&source.id, location]).await?;
            owner.get_or_insert(source.workspace.clone());
        }
        for row in tx.all("SELECT id, home FROM workspaces WHERE home IS NOT NULL", params![]).await? {
            let Some(home) = moved(&row.get::<String>(1)?) else { continue };
            let id: String = row.get(0)?;
            let holder =
                tx.first("SELECT id FROM workspaces WHERE home = $1 AND id <> $2", params![&home, &id]).await?;
            let holder: Option<String> = holder.map(|row| row.get(0)).transpose()?;
            // The new place was opened before the move was made known.
            let update = "UPDATE workspaces SET home = $2, successor = $3, moved_from = $4 WHERE id = $1";
            let home = holder.is_none().then_some(home);
            tx.execute(update, params![&id, home, holder.clone(), path_text(from)?]).await?;
            owner = holder.or(Some(id));
        }
        for row in tx.all("SELECT home FROM merged_homes", params![]).await? {
            let old: String = row.get(0)?;
            if let Some(new) = moved(&old) {
                let update =
                    "UPDATE merged_homes SET home = $2 WHERE home = $1 AND $2 NOT IN (SELECT home FROM merged_homes)";
                tx.execute(update, params![old, new]).await?;
            }
        }
        tx.commit().await?;
        for double in doubles {
            self.delete_source(double).await?;
        }
        Ok(owner)
    }

    /// The workspace's sources that lay in a worktree which is gone, and which git has not been told to keep.
    pub async fn removed_worktrees(&self, workspace: &str) -> Result<Vec<Source>> {
        let query =
            "SELECT sources.id, location, worktree, home FROM sources JOIN workspaces ON workspaces.id = workspace
                     WHERE workspace = $1 AND kind = 'folder' AND trusted = 0 AND home IS NOT NULL";
        let mut removed = Vec::new();
        for row in self.db.all(query, params![workspace]).await? {
            let (location, home) = (PathBuf::from(row.get::<String>(1)?), PathBuf::from(row.get::<String>(3)?));
            // Release 0.1.0 did not note worktrees. There, any folder outside the main one counts.
            let unnoted = || Some(location.clone()).filter(|location| !location.starts_with(folder::tree_of(&home)));
            let worktree = row.get::<Option<String>>(2)?.map(PathBuf::from).or_else(unnoted);
            let Some(worktree) = worktree.filter(|worktree| worktree.is_absolute()) else { continue };
            if worktree.try_exists().is_ok_and(|exists| !exists)
                && folder::is_git_folder(&home)
                && crate::git::locked_worktrees(&home).await.is_ok_and(|locked| !locked.contains(&worktree))
            {
                removed.push(self.record(workspace, &row.get::<String>(0)?).await?.source);
            }
        }
        Ok(removed)
    }

    pub async fn forget_removed_worktrees(&self, workspace: &str) -> Result<()> {
        for source in self.removed_worktrees(workspace).await? {
            self.delete_source(source).await?;
        }
        Ok(())
    }
}
