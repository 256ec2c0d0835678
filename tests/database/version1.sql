-- A database of format version 1, as `sqlite3 .dump` gives it.
PRAGMA application_id = 1414745416;
PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE targets (
  name TEXT PRIMARY KEY,
  processor TEXT NOT NULL,
  isa TEXT NOT NULL,
  threads INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO targets VALUES('A CPU, avx2, 1 thread','A CPU','avx2',1);
CREATE TABLE problems (
  text TEXT PRIMARY KEY,
  operation TEXT NOT NULL,
  flops REAL NOT NULL
) WITHOUT ROWID;
INSERT INTO problems VALUES('gemm m=9 n=9 k=9','gemm',1458.0);
CREATE TABLE runs (
  id TEXT PRIMARY KEY,
  started TEXT NOT NULL,
  tilesmith_version TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO runs VALUES('6000e2413cae136222ae8447','2027-01-02T12:13:38.906Z','0.1.0');
CREATE TABLE trials (
  id TEXT PRIMARY KEY,
  problem TEXT NOT NULL REFERENCES problems,
  target TEXT NOT NULL REFERENCES targets,
  algorithm TEXT NOT NULL,
  schedule TEXT NOT NULL,
  generic INTEGER NOT NULL,
  algorithm_version INTEGER NOT NULL,
  halide_version TEXT NOT NULL,
  status TEXT NOT NULL,
  message TEXT NOT NULL,
  error REAL,
  run TEXT NOT NULL REFERENCES runs
) WITHOUT ROWID;
INSERT INTO trials VALUES('7d2c1e030c2b688902fd0f39','gemm m=9 n=9 k=9','A CPU, avx2, 1 thread','unrolled','unrolled tile=6x2 lanes=8 unroll=1 order=panels_inside split=longer',0,1,'21.0.0','ok','',2.0354830402623555671e-07,'6000e2413cae136222ae8447');
INSERT INTO trials VALUES('8f9e14b4a0b3fc4660f1445a','gemm m=9 n=9 k=9','A CPU, avx2, 1 thread','packed','packed tile=5x2 lanes=8 unroll=1 kc=64 nc=64 mc=24 order=panels_inside prefetch=none split=longer pack=none swap=no',0,3,'21.0.0','ok','',2.0354830402623555671e-07,'6000e2413cae136222ae8447');
INSERT INTO trials VALUES('bfd2f931811c84aaf2bf1e11','gemm m=9 n=9 k=9','A CPU, avx2, 1 thread','unrolled','unrolled tile=6x2 lanes=8 unroll=1 order=panels_inside split=longer',1,1,'21.0.0','ok','',2.0354830402623555671e-07,'6000e2413cae136222ae8447');
CREATE TABLE measurements (
  trial TEXT NOT NULL REFERENCES trials,
  run TEXT NOT NULL REFERENCES runs,
  stage TEXT NOT NULL,
  cache TEXT NOT NULL,
  seconds REAL NOT NULL,
  ratio REAL NOT NULL,
  spread REAL NOT NULL,
  PRIMARY KEY (trial, run, stage, cache)
) WITHOUT ROWID;
INSERT INTO measurements VALUES('7d2c1e030c2b688902fd0f39','6000e2413cae136222ae8447','final','warm',4.362808475817218879e-08,0.33092104537876110281,0.029304032920023159042);
INSERT INTO measurements VALUES('7d2c1e030c2b688902fd0f39','6000e2413cae136222ae8447','search','warm',4.0172059172533821466e-08,0.29954129040213639534,0.059233185313549180373);
INSERT INTO measurements VALUES('8f9e14b4a0b3fc4660f1445a','6000e2413cae136222ae8447','final','warm',4.2708152835239717275e-08,0.32378737196640128281,0.031308159313638977971);
INSERT INTO measurements VALUES('8f9e14b4a0b3fc4660f1445a','6000e2413cae136222ae8447','search','warm',4.0514971857410884106e-08,0.37856552411826249748,0.0);
INSERT INTO measurements VALUES('bfd2f931811c84aaf2bf1e11','6000e2413cae136222ae8447','final','warm',1.3514379025053457289e-07,1.0,0.023694113743871467181);
CREATE TABLE winners (
  problem TEXT NOT NULL REFERENCES problems,
  target TEXT NOT NULL REFERENCES targets,
  trial TEXT NOT NULL REFERENCES trials,
  run TEXT NOT NULL REFERENCES runs,
  PRIMARY KEY (problem, target)
) WITHOUT ROWID;
INSERT INTO winners VALUES('gemm m=9 n=9 k=9','A CPU, avx2, 1 thread','8f9e14b4a0b3fc4660f1445a','6000e2413cae136222ae8447');
CREATE INDEX trials_by_problem ON trials (problem, target);
COMMIT;
