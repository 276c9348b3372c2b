-- Format 3 lets a tile carry the editor's work.

ALTER TABLE tiles ADD COLUMN seen INTEGER;
ALTER TABLE tiles ADD COLUMN step INTEGER;
ALTER TABLE tiles ADD COLUMN scheme INTEGER REFERENCES schemes;
ALTER TABLE tiles ADD COLUMN size TEXT;
ALTER TABLE tiles ADD COLUMN instances TEXT;
CREATE INDEX tiles_unsaved ON tiles (project, task) WHERE instances IS NOT NULL;
