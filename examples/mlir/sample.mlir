func.func @offset(%row: i32, %column: i32, %stride: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %eight = arith.constant 8 : i32
  %0 = arith.muli %row, %stride : i32
  %1 = arith.muli %stride, %column : i32
  %2 = arith.addi %0, %1 : i32
  %3 = arith.addi %zero, %2 : i32
  %4 = arith.muli %3, %eight : i32
  return %4 : i32
}

func.func @drain(%level: f32, %step: f32, %count: index) -> f32 {
  %first = arith.constant 0 : index
  %one = arith.constant 1 : index
  %left = scf.for %i = %first to %count step %one iter_args(%now = %level) -> f32 {
    %0 = arith.negf %step : f32
    %1 = arith.addf %0, %now : f32
    scf.yield %1 : f32
  }
  return %left : f32
}

func.func @count(%tally: memref<?xi64>, %slot: index, %limit: i64, %step: i8) -> i64 {
  %zero = arith.constant 0 : i64
  %true = arith.constant true
  cf.br ^loop(%zero : i64)
^loop(%sum: i64):
  memref.store %sum, %tally[%slot] {nontemporal = true} : memref<?xi64>
  %0 = memref.load %tally[%slot] : memref<?xi64>
  %1 = arith.extsi %step : i8 to i32
  %2 = arith.extsi %1 : i32 to i64
  %3 = arith.addi %0, %2 : i64
  %4 = arith.cmpi slt, %3, %limit : i64
  %5 = arith.xori %4, %true : i1
  cf.cond_br %5, ^exit, ^loop(%3 : i64)
^exit:
  return %3 : i64
}
