import"./chunk-YNKNDT3C.js";
