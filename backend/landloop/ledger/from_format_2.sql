-- Format 3 lets a tile carry the editor's work, and keeps another model's predictions.

ALTER TABLE tiles ADD COLUMN seen INTEGER;
ALTER TABLE tiles ADD COLUMN step INTEGER;
ALTER TABLE tiles ADD COLUMN scheme INTEGER REFERENCES schemes;
ALTER TABLE tiles ADD COLUMN size TEXT;
ALTER TABLE tiles ADD COLUMN instances TEXT;
ALTER TABLE tiles ADD COLUMN drafts TEXT;
CREATE INDEX tiles_unsaved ON tiles (project, task) WHERE instances IS NOT NULL;

-- Another model's predictions, by image.
CREATE TABLE external (
    project INTEGER NOT NULL,
    key TEXT NOT NULL,  -- the image's digest, or else its path
    path TEXT NOT NULL,
    name TEXT NOT NULL,
    size TEXT,
    generation INTEGER NOT NULL,
    scheme INTEGER NOT NULL REFERENCES schemes,
    instances TEXT NOT NULL,
    PRIMARY KEY (project, key)
);
CREATE INDEX external_by_name ON external (project, name, generation);
