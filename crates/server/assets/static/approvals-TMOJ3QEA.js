import{q as a,r as b,s as c}from"./chunk-7BHC5B2I.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
