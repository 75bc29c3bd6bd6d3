-- The workspace that this one is being merged into.
ALTER TABLE workspaces ADD COLUMN successor TEXT;
-- Where its folder was before it last moved.
ALTER TABLE workspaces ADD COLUMN moved_from TEXT;

-- The homes of workspaces that were merged into another.
CREATE TABLE merged_homes (
    home TEXT PRIMARY KEY,
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE
);

-- A folder's inode and time of birth, by which it is known after a move.
ALTER TABLE sources ADD COLUMN folder_id TEXT;
-- The linked git worktree that holds the folder, or '' for none. Null until the folder is next opened.
ALTER TABLE sources ADD COLUMN worktree TEXT;

-- Leaving in the middle of a parse used to count against the file.
DELETE FROM facts WHERE problem LIKE 'set aside after %';
UPDATE jobs SET attempts = 0;
