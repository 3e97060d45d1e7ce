# shellcheck shell=bash
# Solvers, simulators, number theory, genomes and games.

add z3 long file=work.smt2 -- z3 work.smt2 <<'EOF'
(declare-const x (_ BitVec 20))
(declare-const y (_ BitVec 20))
(assert (and (= (bvmul x y) (_ bv988027 20)) (bvult x y) (bvult y (_ bv1024 20))))
(check-sat)
(get-model)
EOF
add minisat status=20 mask='^(CPU time|Memory used).*|\([\d.]+ /sec\)|[\d.]+ s +\|' -- minisat in/formula.cnf answer
add picosat status=20 -- picosat in/formula.cnf
add cadical status=20 -- cadical -q in/formula.cnf
add glpk-utils file=work.mod mask='^Time used.*' -- glpsol --math work.mod -o answer <<'EOF'
set I := 1..45;
var x{I, I} >= 0;
minimize cost: sum{i in I, j in I} ((i * 37 + j * j * 11) mod 101) * x[i, j];
s.t. row{i in I}: sum{j in I} x[i, j] = 1;
s.t. column{j in I}: sum{i in I} x[i, j] = 1;
end;
EOF
add pari-gp file=work.gp stdin=work.gp -- gp -qf <<<'print(factor(2^128 + 1), parsum(n = 1, 8000, eulerphi(n)))'
add primesieve-bin -- primesieve 1e8 --count=12 --quiet --threads=2
add gmp-ecm file=number stdin=number -- ecm -q -sigma 7 3000 <<<'2^521-1'
add calc -- calc -q -p 'pi(1e-3000); fact(3000) % (2^521 - 1)'
add qhull-bin before='rbox 2500 s t1 >cloud' stdin=cloud -- qconvex i
add proj-bin -- proj +proj=utm +zone=32 +ellps=WGS84 in/points
add clustalw before='head -n 8 in/reads.fa >reads.fa' -- clustalw -infile=reads.fa
add bwa mask='[\d.]+ sec' -- bwa index -p genome in/genome.fa
add minimap2 -- minimap2 -v 1 -t 2 -c in/genome.fa in/reads.fa
add iverilog file=work.v before='iverilog -o work.vvp work.v' after='rm work.vvp' -- vvp work.vvp <<'EOF'
module shifter;
    reg clock = 0;
    reg [31:0] state = 1;
    always #1 clock = !clock;
    always @(posedge clock) state <= {state[30:0], state[31] ^ state[21] ^ state[1] ^ state[0]};
    initial #30000 begin $display("%h", state); $finish; end
endmodule
EOF
add ngspice file=work.cir -- ngspice -n work.cir <<'EOF'
A rectifier
V1 1 0 SIN(0 5 1k)
D1 1 2 diode
R1 2 0 1k
C1 2 0 1u
.model diode D
.control
set norefvalue
tran 2u 6m
wrdata wave v(2)
quit
.endc
.end
EOF
add stockfish long mask='(nps|time) \d+|^(Total time|Nodes/second).*' -- stockfish bench 16 1 5
add gnugo file=moves stdin=moves -- gnugo --mode gtp --seed 1 --level 1 <<'EOF'
boardsize 9
genmove black
genmove white
genmove black
showboard
EOF
