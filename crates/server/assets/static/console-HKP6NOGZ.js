import"./chunk-QIBJ2FUB.js";
