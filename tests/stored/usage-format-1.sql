PRAGMA application_id = 1835233398;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE calls (server TEXT, day TEXT, kind TEXT, tool TEXT, old_name TEXT, old_param TEXT, client TEXT, caller TEXT, calls INTEGER NOT NULL, PRIMARY KEY (server, day, kind, tool, old_name, old_param, client, caller)) WITHOUT ROWID;
INSERT INTO "calls" VALUES('parcels','2027-06-01','tool','track_parcel','get_parcel','','cron','acme',3);
COMMIT;
