import"./chunk-KFEAEP4S.js";
