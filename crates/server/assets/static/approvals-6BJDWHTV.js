import{m as a,n as b,o as c}from"./chunk-JI2UBDD7.js";import"./chunk-VHQACWU6.js";import"./chunk-YIMBD66Y.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
